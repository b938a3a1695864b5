"""Point the labs' instruments at a service that someone else started."""
