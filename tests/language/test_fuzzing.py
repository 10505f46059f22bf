from tests.language.fuzzing import attempt


def test_a_random_file_either_loads_and_compiles_or_is_a_rule_error():
    loaded = [attempt(seed) for seed in range(1500)]
    assert 150 < sum(loaded) < 1350
