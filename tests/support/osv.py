"""OSV's query API on loopback."""

import json

from tests.support.sites import Site

MALWARE = {"id": "MAL-2099-1", "summary": "Malicious code in a made-up package"}


class Osv(Site):
    def __init__(self):
        super().__init__({"/v1/query": self._query})
        self.variables = {"SHELLGUARD_OSV_URL": self.url}
        self.advisories = {}  # by a package's name
        self.page_size = 100

    @property
    def queries(self):
        return [json.loads(request.body) for request in self.requests]

    def _query(self, request):
        query = json.loads(request.body)
        listed, start = self.advisories.get(query["package"]["name"], []), int(query.get("page_token", 0))
        end = start + self.page_size
        page = {"vulns": listed[start:end], "next_page_token": str(end) * (end < len(listed))}
        return json.dumps({key: value for key, value in page.items() if value})
