"""A cause beside its near miss: a machine that differs in one fact and must not get that finding."""

import pytest


class Cases(list):
    def __call__(self, cause, says="", fix="", severity="error"):
        """The function is called with `broken` true, then false. `says` must be in the evidence, `fix` in the fix."""

        def register(function):
            self.append(pytest.param((function, cause, says, fix, severity), id=f"{cause}: {function.__name__}"))
            return function

        return register


def fires_and_nearly_misses(entry, new_machine):
    scenario, cause, says, fix, severity = entry
    report = scenario(new_machine("broken"), True)
    assert report["cause"] == (cause if severity == "error" else None), report["findings"]
    assert report.finding(cause)["severity"] == severity
    assert says in report.evidence(cause)
    assert fix in report.fix(cause) + "\n"
    again = report.through_a_snapshot()
    assert (again.ids("error"), again.ids("warning")) == (report.ids("error"), report.ids("warning"))
    near_miss = scenario(new_machine("near"), False)
    assert cause not in near_miss.ids("error", "warning", severity), near_miss["findings"]
