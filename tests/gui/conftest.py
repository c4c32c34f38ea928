import pytest
from window_driver import Driver


@pytest.fixture
def app(qtbot, tmp_path):
    """A driver on an empty window. qtbot turns an exception in any slot into a failure."""
    driver = Driver.on_new_window(tmp_path / "home")
    yield driver
    driver.dispose()
