"""The monthly part of a bundle: normals, outlooks, and estimates for silent gauges."""
