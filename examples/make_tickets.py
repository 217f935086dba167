"""Writes tickets.csv: `python examples/make_tickets.py`.

The tickets are synthetic. A language model wrote the phrases and sorted them into teams, so the
labels are model-labelled. Most tickets about an outage are opened at night.
"""

from pathlib import Path

import numpy as np
import pandas as pd

#: For each team, what its tickets are about, and what is wrong with it.
PHRASES = {
    "billing": (
        ["my invoice", "the monthly fee", "our last payment", "the refund", "the card charge"],
        ["is too high", "was taken twice", "has the wrong tax", "is in the wrong currency"],
    ),
    "delivery": (
        ["my parcel", "the package", "our shipment", "the second box", "the courier's van"],
        ["never arrived", "went to a neighbour", "came damaged", "is stuck at the depot"],
    ),
    "login": (
        ["my password", "the sign-in code", "our admin account", "the reset link", "my user name"],
        ["is rejected", "has expired", "got locked", "is not recognized"],
    ),
    "outage": (
        ["the website", "your server", "the dashboard", "the mobile app", "our nightly sync"],
        ["is down", "keeps timing out", "crashes on start", "shows a blank page"],
    ),
}
VAGUE = ["does not work", "has a problem", "looks wrong"]
OPENINGS = ["", "", "hello, ", "urgent: ", "sorry to bother you, but ", "since yesterday "]
ENDINGS = ["", ".", " again.", ". Please help!", ". Can you check?", ". Thanks."]


def tickets(n_rows: int = 400, seed: int = 0) -> pd.DataFrame:
    """The tickets with all their labels."""
    rng, rows = np.random.default_rng(seed), []
    for team in rng.choice(list(PHRASES), n_rows, p=[0.35, 0.3, 0.2, 0.15]):
        things, faults = PHRASES[team]
        thing = "something" if rng.random() < 0.15 else rng.choice(things)
        fault = rng.choice(VAGUE if rng.random() < 0.25 else faults)
        message = f"{rng.choice(OPENINGS)}{thing} {fault}{rng.choice(ENDINGS)}"
        hour = rng.normal(2 if team == "outage" else 13, 3) % 24
        opened = pd.Timestamp("2024-03-01") + pd.Timedelta(days=rng.integers(90), hours=hour)
        plan = rng.choice(["free", "plus", "business"])
        rows.append((opened.floor("min"), plan, message[0].upper() + message[1:], team))
    table = pd.DataFrame(sorted(rows), columns=["opened", "plan", "message", "team"])
    table.insert(0, "ticket", [f"T-{1001 + row}" for row in range(n_rows)])
    return table


if __name__ == "__main__":
    table = tickets()
    table["team"] = table["team"].where(np.random.default_rng(1).permutation(len(table)) < 40)
    table.to_csv(Path(__file__).with_name("tickets.csv"), index=False, lineterminator="\n")
