from django.template.loader import render_to_string

from core.web import charts
from core.web.charts import Mark

MARKS = [Mark("<b>", 3000), Mark("none", 0), Mark("few", 1000)]


def test_marks_are_sized_in_percent():
    assert [mark.size for mark in charts.bars("", MARKS).marks] == [100, 0, 33.33]
    assert [(m.start, m.size) for m in charts.parts("", MARKS).marks] == [(0, 75), (75, 25)]
    assert [mark.size for mark in charts.columns("", MARKS[1:2]).marks] == [0]


def test_every_chart_gives_its_figures_as_text():
    for draw in (charts.bars, charts.columns, charts.parts):
        chart = draw("Votes", MARKS)
        page = render_to_string(chart.template, {"chart": chart})
        assert "&lt;b&gt;" in page and "<b>" not in page and "3,000" in page
