def double_click(locator):
    """A slow one: the second click lands on whatever the first has put under the pointer."""
    locator.scroll_into_view_if_needed()
    box, page = locator.bounding_box(), locator.page
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count, pause in ((1, 280), (2, 0)):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(pause)
