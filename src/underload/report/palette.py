"""One colour and one mark for each step, role and outcome. All read on light and on dark."""

from underload.steps import STEPS, Step

STEP_COLOURS: dict[Step, str] = {
    "connection": "#4a9be0",
    "loop": "#e0a126",
    "routing": "#a583e6",
    "pool": "#22b0a6",
    "database": "#e274ae",
    "other": "#929aa5",
}
# The handler is not a step of the path, so it has no number.
STEP_MARKS: dict[Step, str] = dict(zip(STEPS, "12345·", strict=True))

BAD, GOOD, UNSURE, NEUTRAL = "#e5534b", "#3fa552", "#c69026", "#929aa5"

ROLE_COLOURS = {"before": BAD, "after": GOOD, "other": NEUTRAL}
OUTCOME_COLOURS = {"holds": GOOD, "fails": BAD, "inconclusive": UNSURE, "not run": NEUTRAL}
OUTCOME_MARKS = {"holds": "✓", "fails": "✗", "inconclusive": "?", "not run": "–"}


def css_variables() -> str:
    """The colours for a stylesheet: --step-pool and the like, --bad, --good and --unsure."""
    colours = {f"step-{step}": colour for step, colour in STEP_COLOURS.items()}
    colours |= {"bad": BAD, "good": GOOD, "unsure": UNSURE}
    return " ".join(f"--{name}: {colour};" for name, colour in colours.items())
