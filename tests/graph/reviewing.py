"""Requests to a review server."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.graph.studies import CASE


def ask(url, body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=100)
    connection.request("POST" if body else "GET", f"{address.path}?{address.query}", body, headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


class Reviewer:
    """Somebody with a recording's page open."""

    def __init__(self, server, name=CASE):
        self.url = f"{server.url}{name}/"
        self.page = ask(f"{self.url}report.html")[1].decode()
        self.result = re.search(r'data-result="(\w+)"', self.page)[1]
        self.data = json.loads(re.search(r'id="data".*?>(.*?)</script>', self.page)[1])

    def person(self, number):
        return self.data["people"][number]["alone"]

    def send(self, edit, **more):
        """What the page then says."""
        body = json.dumps({"result": self.result, "edit": edit} | more)
        answer = json.loads(ask(f"{self.url}edits", body)[1])
        self.data = answer.get("data", self.data)
        return answer.get("message") or answer["error"]
