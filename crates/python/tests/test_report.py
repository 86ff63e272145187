import pandas as pd
import pytest

import isogrove


def test_a_page_has_the_reasons_of_an_array(rows, tmp_path):
    rows[77, 2] = 4321.5
    detector = isogrove.AutoDetector().fit(rows)
    detector.report(rows, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert f"{len(detector.reasons(rows))} of 3,000 rows look unusual" in page
    assert 'class="odd" data-name="column 2">4321.5<' in page
    with pytest.raises(ValueError, match="html"):
        detector.report(rows, tmp_path / "r.pdf")


def test_a_page_has_every_column_of_a_frame(rows, tmp_path):
    rows[77, 2] = 4321.5
    frame = pd.DataFrame(rows, columns=list("abcde")).assign(id=[f"order-{row}" for row in range(3000)])
    isogrove.AutoDetector().fit(frame).report(frame, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "c 4321.5 is far above" in page and 'data-name="id">order-77<' in page
