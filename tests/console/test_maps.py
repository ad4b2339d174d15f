import numpy as np
import shapely

from app.console.maps import Map
from tests.helpers import REGISTER


def test_a_close_view_inland_shows_no_sea():
    drawn = Map([*map(REGISTER.find, ("mymensingh", "sylhet", "srimangal"))])
    rings = (np.array(ring.strip("z").split(), int) for ring in drawn.land.split("M")[1:])
    land = shapely.union_all([shapely.make_valid(shapely.Polygon(r.reshape(-1, 2))) for r in rings])
    view = shapely.box(0, 0, drawn.width, drawn.height)
    assert land.intersection(view).area > 0.99 * view.area
