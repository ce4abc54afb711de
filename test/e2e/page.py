"""`perdure ui`, and its page in headless Chromium."""

import re

from processes import wait_until


def serve(search, *flags):
    """Returns the command, and the port that it listens on."""
    command = search.launch("ui", search.dir, *(flags or ["--port", 0]))
    found = command.wait_until(
        lambda: re.search(r"http://127.0.0.1:(\d+)/", command.so_far().out), "it listens"
    )
    return command, int(found[1])


def start_chromium():
    from selenium import webdriver  # Only the heavy tests have it installed.
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in [
        "--headless=new",
        "--no-sandbox",  # It cannot be set up as root, or in most containers.
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--window-size=1400,2600",
        "--no-proxy-server",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.get(address)
        self.settle()

    def settle(self):
        wait_until(
            lambda: self.js('return document.body.getAttribute("aria-busy") === "false"'), "the page is drawn"
        )

    def js(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.js(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector
        )

    def expect(self, selector, words):
        wait_until(lambda: words in " ".join(self.texts(selector)), f"{selector} holds {words!r}")

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def rows(self):
        return [int(text) for text in self.texts("#table tr[data-trial] td:first-child")]

    def pointer_at(self, selector, across, down):
        """Actions that begin at these shares of the element's width and height."""
        from selenium.webdriver import ActionChains

        element = self.find(selector)
        size = element.rect
        offset = int((across - 0.5) * size["width"]), int((down - 0.5) * size["height"])
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(element, *offset)

    def brush(self, axis, start, end):
        """Drags along an axis, between these shares of its height from the top."""
        selector = f'#parallel [data-axis="{axis}"] .background'
        distance = int((end - start) * self.find(selector).rect["height"])
        self.pointer_at(selector, 0.5, start).click_and_hold().move_by_offset(0, distance).release().perform()
        self.settle()

    def point_inside(self, selector, colour):
        """At a mark of this colour, wherever the run's timing has put it."""
        spots = {tuple(spot) for spot in self.spots(selector, colour)}
        x, y = min((x, y) for x, y in spots if {(x - 3, y - 3), (x + 3, y + 3)} <= spots)
        canvas = self.find(f"{selector} canvas")
        across, down = x / canvas.get_property("width"), y / canvas.get_property("height")
        self.pointer_at(f"{selector} canvas", across, down).perform()

    def pixels(self, selector, colour):
        return len(self.spots(selector, colour))

    def spots(self, selector, colour):
        """Where the chart has a colour of the style sheet's."""
        source = """
            const canvas = document.querySelector(arguments[0] + " canvas");
            const { r, g, b } = d3.rgb(colourOf(arguments[1]));
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const near = (at) => Math.hypot(data[at] - r, data[at + 1] - g, data[at + 2] - b) < 6;
            return d3.range(0, data.length, 4).filter((at) => data[at + 3] > 0 && near(at))
                .map((at) => [(at / 4) % canvas.width, Math.floor(at / 4 / canvas.width)]);
        """
        return self.js(source, selector, colour)

    def requests(self):
        return self.js('return performance.getEntriesByType("resource").map((each) => each.name)')

    def complaints(self):
        """Errors of the script, and what the content security policy has refused."""
        return [
            entry["message"]
            for entry in self.driver.get_log("browser")
            if "willReadFrequently" not in entry["message"]
        ]
