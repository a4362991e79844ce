from types import SimpleNamespace

import pytest

from orchestrator.axes import BUILT_IN
from orchestrator.matrix.keys import keys_with
from orchestrator.model import Key


@pytest.mark.parametrize(("name", "owner"), [("engine", "the tier axis"), ("run", "every suite")])
def test_an_axis_cannot_take_a_key_that_has_an_owner(name, owner):
    newcomer = SimpleNamespace(name="new", keys=[Key(name=name, doc="", parse=str)])
    with pytest.raises(ValueError, match=f"the new axis cannot have the key {name}: {owner} has it"):
        keys_with([*BUILT_IN.values(), newcomer])
