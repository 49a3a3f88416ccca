"""An app that takes calls of the control API."""

from support.app import (
    Running,
    finder,
)
from support.traffic import GATE, swinging
from support.web import ANY_PORT, TOKEN, WITH_TOKEN, Site

ZONE = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def running(env=None, **sections):
    return Running(*ANY_PORT, env=WITH_TOKEN | (env or {}), **sections)


def site_of(app):
    site = Site(app, token=TOKEN)
    app.wait_until(lambda: site.get("/readyz").status == 200)
    return site


def gate(**more):
    return {"inputs": {"cam": swinging(lines=GATE, **more)}, "models": {"m": finder()}}


def crossings(site):
    return sum(count for line in site.flow()["lines"] for count in line["crossings"].values())


def zones_of(site):
    return {zone["name"]: zone for zone in site.flow()["zones"]}
