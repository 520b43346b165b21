from matplotlib.figure import Figure

from kernatomy.report.page import embed_figure, write_page


def test_the_frame_opens_and_shows_an_embedded_figure(page, tmp_path):
    write_page(tmp_path / "page.html", "base.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert "not a medical device" in page.inner_text("footer")
    load = "async uri => { const image = new Image(); image.src = uri; await image.decode(); return image.width }"
    assert page.evaluate(load, embed_figure(Figure(figsize=(2, 1)), dpi=50)) == 100
