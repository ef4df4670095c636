"""A local stand-in for the MediaWiki API of Wikipedia and Commons, in its reply formats."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class MediaWiki(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.articles, self.redirects, self.disambiguations = {}, {}, set()
        self.photos = {}  # File name: (bytes, extmetadata values).
        self.photo_origin = self.url
        self.mishaps = []  # (status, headers, body) or None, for each coming request.
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, path, params):
        if self.mishaps and (mishap := self.mishaps.pop(0)):
            return mishap
        if path.startswith("/photos/"):
            return 200, {}, list(self.photos.values())[int(path.rpartition("/")[2])][0]
        reply = self.search(params) if params.get("generator") == "search" else self.page(params)
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    def page(self, params):
        title, query, props = params["titles"], {}, params["prop"].split("|")
        if "redirects" in params and title in self.redirects:
            query["redirects"] = [{"from": title, "to": self.redirects[title]}]
            title = self.redirects[title]
        if title not in self.articles:
            return {"query": query | {"pages": {"-1": {"ns": 0, "title": title, "missing": ""}}}}
        page = {"pageid": 7, "ns": 0, "title": title}
        if "extracts" in props:
            text = self.articles[title]
            page["extract"] = text if "explaintext" in params else f"<p>{text}</p>"
        if "info" in props:
            page["lastrevid"] = 1234
            if "url" in params.get("inprop", "").split("|"):
                page["fullurl"] = f"https://en.wikipedia.org/wiki/{title.replace(' ', '_')}"
        if "pageprops" in props and title in self.disambiguations:
            page["pageprops"] = {"disambiguation": ""}
        return {"batchcomplete": "", "query": query | {"pages": {"7": page}}}

    def search(self, params):
        phrase = params["gsrsearch"].split('"')[1].lower()
        pages = {
            str(number): {
                "title": f"File:{name}",
                "index": number,
                "imageinfo": [
                    {
                        "thumburl": f"{self.photo_origin}/photos/{number}",
                        "descriptionurl": f"https://commons.wikimedia.org/wiki/File:{name}",
                        "extmetadata": {key: {"value": value} for key, value in stated.items()},
                    }
                ],
            }
            for number, (name, (_, stated)) in enumerate(self.photos.items())
            if phrase in name.lower()
        }
        return {"batchcomplete": ""} | ({"query": {"pages": pages}} if pages else {})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        params = dict(parse_qsl(address.query, keep_blank_values=True))
        self.server.requests.append((address.path, params, self.headers))
        status, headers, body = self.server.answer(address.path, params)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
