"""Sentences of evidence that several rules use."""

from underload.diagnose.facts import Facts
from underload.report import words
from underload.report.split import PLACES
from underload.steps import Step


def spent(facts: Facts, step: Step) -> list[str]:
    if not facts.steps:
        return []
    share, ms = words.share(facts.share(step)), words.duration(facts.ms(step))
    return [f"{share} of the time was spent {PLACES[step]}: {ms} a request."]


def failures(facts: Facts) -> list[str]:
    if not facts.failed:
        return []
    causes = ", ".join(f"{amount:,} {cause}" for cause, amount in facts.errors.most_common(4))
    return [f"{facts.failed:,} of {words.count(facts.seen.sent, 'request')} failed: {causes}."]


def quoted(facts: Facts, sign: str) -> str:
    return f"“{sign}” was seen {words.count(facts.sign(sign), 'time')}."


def oldest(facts: Facts) -> list[str]:
    if checkout := facts.seen.oldest_checkout:
        age = words.duration(checkout.age_s * 1000)
        return [
            f"The oldest checkout, {age}, was taken by {checkout.route} at {checkout.taken_at}."
        ]
    if facts.has("oldest_checkout_s"):
        age = words.duration(facts.seen.peak("oldest_checkout_s") * 1000)
        return [f"The oldest checkout reached {age}."]
    return []
