"""What a reader would complain of in a figure: clipped or overlapping labels, an empty panel."""

from itertools import combinations

from matplotlib.text import Text


def drawn_texts(figure):
    """Each text that a draw really paints, with its box in pixels."""
    found, paint = [], Text.draw

    def spy(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found.append((text.get_text(), text.get_window_extent(renderer)))
        paint(text, renderer)

    Text.draw = spy
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = paint
    return found


def faults(figure):
    texts, page = drawn_texts(figure), figure.bbox.padded(0.5)
    clipped = [t for t, box in texts if not (page.contains(*box.min) and page.contains(*box.max))]
    overlapping = [
        (first, second)
        for (first, one), (second, other) in combinations(texts, 2)
        if one.padded(-0.5).overlaps(other)
    ]
    empty = [axes.get_title() for axes in figure.axes if not axes.has_data()]
    tiny = [
        axes.get_title()
        for axes in figure.axes
        if axes.get_title() and min(axes.bbox.size) < 0.5 * figure.dpi
    ]
    found = {"clipped": clipped, "overlapping": overlapping, "empty": empty, "tiny": tiny}
    return {fault: cases for fault, cases in found.items() if cases}
