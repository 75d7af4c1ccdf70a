"""Checks a SARIF log against a schema, and for what GitHub code scanning needs besides."""

import json
import sys
from pathlib import Path
from urllib.parse import unquote

import jsonschema


def main() -> None:
    schema, log = (json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:])
    jsonschema.validate(log, schema)
    (run,) = log["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for rule in rules.values():
        assert rule["help"]["text"], rule["id"]
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
    results = run["results"]
    for result in results:
        assert result["ruleId"] in rules and result["message"]["text"], result
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert Path(unquote(uri)).is_file(), uri
    fingerprints = {result["partialFingerprints"]["physlint/v1"] for result in results}
    assert len(fingerprints) == len(results), "two results share a fingerprint"
    assert any("fixes" in result for result in results), "no result has a fix"
    print(f"{len(results)} results are valid SARIF")


if __name__ == "__main__":
    main()
