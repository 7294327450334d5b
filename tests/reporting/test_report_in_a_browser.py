import pytest

A4_TEXT = round((21 - 2 * 2.5) / 2.54 * 96)  # px between the margins; Letter is wider
OPEN = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
PAST_THE_EDGE = """selector => [...document.querySelectorAll(selector)]
    .filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .map(e => e.textContent.slice(0, 80))"""
# Text of a figure that is cut off at its border, as the browser lays out the SVG.
CUT_TEXT = """() => [...document.images].flatMap(image => {
    const bytes = Uint8Array.from(atob(image.src.split(',')[1]), letter => letter.charCodeAt(0));
    const source = new TextDecoder().decode(bytes);
    const svg = new DOMParser().parseFromString(source, 'image/svg+xml').documentElement;
    const all = document.body.appendChild(svg).getBoundingClientRect();
    return [...svg.querySelectorAll('text')].filter(text => {
        const box = text.getBoundingClientRect();
        return Math.max(all.left - box.left, box.right - all.right,
                        all.top - box.top, box.bottom - all.bottom) > 5;
    }).map(text => `${image.parentNode.id}: ${text.textContent}`);
})"""


@pytest.fixture(params=["full", "crowd"])
def page(request, browser):
    page, errors = browser.new_page(), []
    page.on("console", lambda message: errors.append(message.text))
    page.goto(request.getfixturevalue(request.param).report.as_uri())
    yield page
    page.close()
    assert not errors


def test_it_fits_a_phone_and_a_desk_with_the_contents_in_reach(page):
    assert not page.locator("details table").first.is_visible()
    page.evaluate(OPEN)
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.width > 340)")
        page.click("nav a[href='#methods']")
        for part in ("nav", "#methods"):
            assert 0 <= page.locator(part).bounding_box()["y"] < 800
    targets = page.eval_on_selector_all("a", "links => links.map(link => link.hash)")
    assert all(page.locator(target).count() == 1 for target in set(targets))
    assert page.evaluate(CUT_TEXT) == []


def test_it_prints_whole_with_the_details_open(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT, "height": 900})
    assert page.evaluate(
        "[...document.querySelectorAll('table, img')].every(e => e.checkVisibility())"
    )
    assert page.evaluate(PAST_THE_EDGE, "table, figure, p, li, h1") == []
