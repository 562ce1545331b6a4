"""The examples in README.md and docs/*.md do what they show."""

import pytest
from manual import check_page, examples
from throwaway import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_manual(server, page):
    check_page(server, page)
