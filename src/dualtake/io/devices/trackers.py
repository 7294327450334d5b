from dualtake.io.devices.tobii import _areas as tobii_areas

__all__ = ["tobii_areas"]
