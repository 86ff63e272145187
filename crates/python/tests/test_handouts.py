"""The page in a browser, and the workbook in another program than the one that wrote it."""

import csv
import datetime
import os
import random
import shutil

import openpyxl
import pytest
from playwright.sync_api import sync_playwright

MARKUP = "</td><img src=x onerror=document.title=1><script>document.title=1</script>"
HEADER = ["id", "city", 'price "<b>"', "day", "note"]


@pytest.fixture
def orders(tmp_path):
    """Row 100 has a wild price, row 200 a misspelt city, and row 300 markup for a city."""
    draw = random.Random(1)
    rows = [
        [
            f"{draw.randrange(10**6):08}",
            draw.choice(["New York", "Boston", "Chicago"]),
            f"{draw.gauss(50, 10):.2f}",
            (datetime.date(2024, 1, 1) + datetime.timedelta(draw.randrange(300))).strftime("%d/%m/%Y"),
            f"=SUM(A1) is remark number {row} of many",
        ]
        for row in range(3000)
    ]
    rows[100][2], rows[200][1], rows[300][1] = "91234.5", "Nwe York", MARKUP
    with open(tmp_path / "orders.csv", "w", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    return rows


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if program is None:
        pytest.skip("there is no chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must ask for nothing else and raise no error."""
    context, trouble = browser.new_context(offline=True), []

    def open_page(name):
        page, address = context.new_page(), (tmp_path / name).as_uri()
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert trouble == []


def shown(page, column):
    return page.locator(f"tbody:visible .cells td:nth-child({column + 1})").all_text_contents()


def test_the_page_shows_the_flagged_rows_as_they_were_typed(orders, command, visit, tmp_path):
    command("--input orders.csv --report r.html")
    flagged = [row for row in csv.DictReader((tmp_path / "results.csv").open()) if row["Flagged"] == "1"]
    page = visit("r.html")

    assert page.title() == f"orders.csv: {len(flagged)} of 3,000 rows look unusual"
    assert shown(page, 0) == [row["PointID"] for row in flagged]
    assert page.locator(".why span:first-child:not(figure *)").all_text_contents() == [r["Reason"] for r in flagged]
    assert page.locator("th").all_text_contents()[2:] == HEADER
    assert shown(page, 6) == [orders[int(row["PointID"])][4] for row in flagged]
    assert {"91234.5", "Nwe York", MARKUP} <= set(page.locator(".odd").all_text_contents())
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1

    wild = page.locator("tbody", has_text="91234.5")
    bars, mark = wild.locator("path").bounding_box(), wild.locator("i").bounding_box()
    assert mark["x"] > bars["x"] + bars["width"]


def test_the_reader_sorts_and_filters(orders, command, visit):
    command("--input orders.csv --threshold 95% --report r.html")
    page = visit("r.html")
    assert len(shown(page, 0)) == 50
    page.click("#more")
    by_score = shown(page, 0)
    assert len(by_score) == 150

    page.click("th:has-text('price')")
    prices = [float(text) for text in shown(page, 4)]
    assert prices == sorted(prices) and prices[-1] == 91234.5
    page.select_option("#order", label="day ↓")
    days = [datetime.date(*map(int, text.split("/")[::-1])) for text in shown(page, 5)]
    assert days == sorted(days, reverse=True)
    page.select_option("#order", label="Score ↓")
    assert shown(page, 0) == by_score

    page.fill("#search", "nwe york")
    assert shown(page, 0) == ["200"]
    links = page.locator("a[data-finding]").all()
    counts = [int(link.text_content().split()[0]) for link in links]
    assert sum(counts) == 150
    for link, count in zip(links, counts, strict=True):
        link.click()
        assert len(shown(page, 0)) == count


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 720)])
def test_a_check_opens_with_its_verdict_and_fits_the_width(orders, command, visit, tmp_path, media, width):
    with open(tmp_path / "cents.csv", "w", newline="") as file:
        csv.writer(file).writerows([HEADER, *([*row[:2], float(row[2]) * 100, *row[3:]] for row in orders)])
    command("fit --input orders.csv --model m.iso")
    with pytest.raises(Exception, match="exit status 3"):
        command("check --input cents.csv --model m.iso --report r.html")
    page = visit("r.html")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)

    assert page.text_content("h1") == "This batch fails: 1 column has changed"
    assert page.locator("#changes h3 span").all_text_contents() == [HEADER[2]]
    assert page.locator("dt:text('far above') + dd div").all_text_contents() == ["<0.1%", "100%"]
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right))")
        <= width
    )
    assert page.is_visible("#search") == (media == "screen")


def test_a_workbook_keeps_types_and_colours_the_odd_cells(orders, command, tmp_path):
    command("--input orders.csv")
    command("--input orders.csv --output r.xlsx")
    table = list(csv.DictReader((tmp_path / "results.csv").open()))
    header, *rows = openpyxl.load_workbook(tmp_path / "r.xlsx").active.iter_rows()

    assert [cell.value for cell in header[-5:]] == HEADER
    assert [row[0].value for row in rows] == [int(row["PointID"]) for row in table]
    coloured = set()
    for row, line in zip(rows, table, strict=True):
        code, city, price, day, note = orders[int(row[0].value)]
        date = datetime.datetime.fromisoformat("-".join(day.split("/")[::-1]))
        assert [cell.value for cell in row[-5:]] == [code, city, float(price), date, note]
        assert row[-1].data_type == "s"
        assert row[1].value == pytest.approx(float(line["AnomalyScore"]), abs=1e-6)
        odd = {cell.value for cell in row if cell.fill.patternType == "solid"}
        assert bool(odd) == (line["Flagged"] == "1")
        coloured |= odd
    assert {91234.5, "Nwe York", MARKUP} <= coloured
