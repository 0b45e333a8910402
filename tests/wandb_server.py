"""A stand-in for W&B on loopback, just enough to drive the real client."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs = defaultdict(lambda: {"history": [], "config": {}, "summary": {}})
        self.sweep, self.trials, self.reports, self.artifacts, self.uploads = None, [], [], [], []
        self.deleted, self.refusal = set(), 410
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, address):
        pass  # a client that hangs up

    def answer(self, operation, query, given):
        project = {
            "id": "p",
            "internalId": "p",
            "name": given.get("project") or "rlbench",
            "entity": {"id": "e", "name": "team"},
        }
        if "upsertBucket" in query:
            run = self.runs[given.get("name") or given["id"]]
            run["config"] |= {
                k: v["value"] for k, v in json.loads(given.get("config") or "{}").items()
            }
            run.update(
                {key: given[key] for key in ("groupName", "project", "sweep") if given.get(key)}
            )
            name = given.get("name") or given["id"]
            bucket = {
                "id": name,
                "name": name,
                "displayName": name,
                "project": project,
                "historyLineCount": len(run["history"]),
            }
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if operation == "RunResumeStatus":
            return {"model": project | {"bucket": self.resumed(given["name"])}}
        if "createRunFiles" in query:
            files = [
                {"name": name, "uploadUrl": f"{self.url}/upload/{name}"} for name in given["files"]
            ]
            return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}
        if "createArtifact(" in query:
            self.artifacts.append(given.get("input", given))
            artifact = {
                "id": "a",
                "state": "COMMITTED",
                "artifactSequence": {"latestArtifact": None},
            }
            return {"createArtifact": {"artifact": artifact}}
        if "upsertSweep" in query:
            self.sweep = yaml.safe_load(given["config"])
            return {
                "upsertSweep": {
                    "sweep": {"name": "sweep1", "project": project},
                    "configValidationWarnings": [],
                }
            }
        if "createAgent" in query:
            return {"createAgent": {"agent": {"id": "agent"}}}
        if "agentHeartbeat" in query:
            return {
                "agentHeartbeat": {
                    "agent": {"id": "agent"},
                    "commands": json.dumps(self.commands(given)),
                }
            }
        if "upsertView" in query:
            self.reports.append(json.loads(given["spec"]))
            view = {
                "id": "view",
                "project": {"name": given["projectName"], "entityName": given["entityName"]},
            }
            return {
                "upsertView": {
                    "view": view
                    | {key: given[key] for key in ("name", "displayName", "description", "spec")}
                }
            }
        if "upsertModel" in query:
            return {"upsertModel": {"project": project, "model": project, "inserted": True}}
        if operation in ("SweepWithRuns", "GetSweep", "GetSweepLegacy"):
            sweep = {
                "__typename": "Sweep",
                "state": "RUNNING",
                "method": self.sweep["method"],
                "createdAt": "2025-01-01T00:00:00",
                "runCount": len(self.runs),
                **dict.fromkeys(("displayName", "description", "bestLoss", "updatedAt")),
                "runCountExpected": None,
                "id": "s",
                "name": "sweep1",
                "config": yaml.safe_dump(self.sweep),
                "runs": {"edges": []},
            }
            return {"project": {"sweep": sweep}}
        viewer = {
            "id": "u",
            "entity": "team",
            "username": "user",
            "name": "user",
            "email": None,
            "admin": False,
            "flags": "{}",
            "deletedAt": None,
            "teams": {"edges": []},
            "apiKeys": {"edges": []},
        }
        nothing = {
            "edges": [],
            "pageInfo": {"__typename": "PageInfo", "endCursor": None, "hasNextPage": False},
        }
        return {
            "viewer": viewer,
            "project": project | {"artifact": None},
            "models": nothing,
            "serverInfo": {"features": []},
        }

    def resumed(self, name):
        if name not in self.runs:
            return None
        run = self.runs[name]
        tails = {
            "historyTail": json.dumps([json.dumps(row) for row in run["history"][-1:]]),
            "eventsTail": "[]",
        }
        counts = {"historyLineCount": len(run["history"]), "eventsLineCount": 0, "logLineCount": 0}
        return {
            "id": name,
            "name": name,
            "summaryMetrics": json.dumps(run["summary"]),
            "config": "{}",
            "wandbConfig": '{"t": 1}',
            "tags": [],
            **tails,
            **counts,
        }

    def commands(self, given):
        if json.loads(given.get("runState") or "{}") or not self.trials:
            return []
        values = {key: {"value": value} for key, value in self.trials.pop(0).items()}
        return [
            {
                "type": "run",
                "run_id": f"trial{len(self.trials)}",
                "program": "rlbench",
                "args": values,
            }
        ]

    def stream(self, name, body):
        run, files = self.runs[name], body.get("files") or {}
        if history := files.get("wandb-history.jsonl"):
            run["history"][history["offset"] :] = map(json.loads, history["content"])
        if summary := files.get("wandb-summary.json"):
            run["summary"] = json.loads(summary["content"][-1])
        if body.get("preempting"):
            run["preempting"] = True
        if body.get("complete"):
            run["exit"] = body["exitcode"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.body())
        if self.path.endswith("/file_stream"):
            self.server.stream(self.path.split("/")[-2], body)
            return self.reply({"exitcode": None, "limits": {}})
        name = (body.get("variables") or {}).get("name")
        if "upsertBucket" in body["query"] and name in self.server.deleted:
            message = f"run {name} was previously created and deleted; try a new run name"
            return self.reply({"errors": [{"message": message}]}, self.server.refusal)
        operation = re.search(r"(?:query|mutation)\s*(\w*)", body["query"])[1]
        return self.reply(
            {"data": self.server.answer(operation, body["query"], body.get("variables") or {})}
        )

    def do_PUT(self):
        self.body()
        self.server.uploads.append(self.path)
        self.reply({})

    def body(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return (
            gzip.decompress(content) if self.headers.get("Content-Encoding") == "gzip" else content
        )

    def reply(self, data, status=200):
        content = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
