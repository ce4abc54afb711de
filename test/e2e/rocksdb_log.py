"""Adds to a journal's log as a later release might."""


def _checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def log_record(key, value, sequence=2**40):
    """A whole record that puts one short value."""
    batch = sequence.to_bytes(8, "little") + (1).to_bytes(4, "little")
    batch += b"\1" + bytes([len(key)]) + key + bytes([len(value)]) + value
    return _checksum(b"\1" + batch).to_bytes(4, "little") + len(batch).to_bytes(2, "little") + b"\1" + batch
