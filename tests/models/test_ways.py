import pytest
from support import survey

import unknot as uk

DATA = survey(200)


@pytest.mark.parametrize("cluster", [True, 1.5, "", "site,w"])
def test_what_names_no_clusters(cluster):
    with pytest.raises(uk.InputError, match="no column"):
        uk.fit(DATA, "y ~ a", cluster=cluster)


def test_a_fitted_model_under_other_clusters_or_none():
    model = uk.fit(DATA, "y ~ a", cluster="site", errors="HC2")
    assert uk.fit(model, cluster="w").facts["errors"] == "HC2"
    assert uk.fit(model, cluster=[]).facts["cluster"] is None
