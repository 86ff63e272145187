"""scikit-learn's own tests of its IsolationForest, as it installs them, run on our class."""

import pytest
from sklearn.ensemble.tests import test_iforest as theirs

import isogrove

PRIVATE = {
    "test_iforest_chunks_works1": "counts the calls of a private function",
    "test_iforest_chunks_works2": "counts the calls of a private function",
    "test_max_samples_consistency": "reads the private _max_samples",
}


@pytest.fixture(autouse=True)
def our_class(monkeypatch, request):
    monkeypatch.setattr(theirs, "IsolationForest", isogrove.IsolationForest)
    if why := PRIVATE.get(request.node.originalname):
        request.applymarker(pytest.mark.xfail(reason=why, strict=True))


@pytest.fixture
def global_random_seed():
    """The default of their fixture of this name."""
    return 42


globals().update({name: test for name, test in vars(theirs).items() if name.startswith("test_")})
