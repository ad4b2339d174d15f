"""Areas: catchments, districts and divisions, with their observed and forecast mean rain."""
