import pytest

from g2t_platform.tracking.curves import MAX_CURVE_POINTS, Curves


@pytest.mark.parametrize("point_count", [0, 1, 2, 499, 500, 501, 999, 100_000])
def test_curve_sample_is_bounded_and_keeps_both_ends(point_count):
    steps = list(range(point_count))
    curves = Curves("v1", [{"step": step, "loss": 1.0} for step in steps])
    sampled = [step for _, _, step in curves.sample_metrics()]
    assert len(sampled) == min(point_count, MAX_CURVE_POINTS)
    assert sampled[:1] + sampled[-1:] == steps[:1] + steps[-1:]
