def box(west, south, east, north):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


# It holds Sylhet and Srimangal.
HAOR = feature(box(91.5, 24.1, 92.1, 25.1), name="Haor basin")
