from underload.learn import settings_file
from underload.learn.assignment import find


def test_a_variable_that_only_the_solution_reads_is_not_shown_at_the_start():
    assignment = find("load-shedding")
    start = settings_file.write(assignment, assignment.start)
    assert "app.pool_size" in start
    assert "max_in_flight" not in start
    assert "max_in_flight" in settings_file.write(assignment, assignment.solution)
