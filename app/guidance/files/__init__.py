"""Reading runs from tables, JSON rows, GRIB and NetCDF."""
