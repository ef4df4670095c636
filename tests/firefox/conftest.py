"""A stock Firefox, driven through geckodriver. Playwright needs a patched build of its own."""

import shutil

import pytest
from selenium import webdriver

from tests.fleet import fleet, fleet_files, photo, tag, train, untagged_fleet  # noqa: F401
from tests.tagging.conftest import predict  # noqa: F401

PREFERENCES = {
    # With no proxy and no name lookups, Firefox can reach nothing but the live server.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
}


@pytest.fixture
def firefox(live_server, _requests_end):
    """Selenium's driver, with a new profile. A script error fails the test."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    geckodriver = shutil.which("geckodriver")
    if not (program and geckodriver):
        pytest.skip("Firefox or geckodriver is not on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("-headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    faults = []
    # Given the driver's path, Selenium does not start its manager, which downloads and reports.
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.script.add_javascript_error_handler(lambda error: faults.append(error.text))
        yield driver
    assert not faults
