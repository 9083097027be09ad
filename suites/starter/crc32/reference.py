def kernel(data, crc):
    crc[:] = 0xFFFFFFFF
    for i in range(data.shape[1]):
        crc[:] = crc ^ data[:, i]
        for _ in range(8):
            crc[:] = (crc >> 1) ^ ((crc & 1) * 0xEDB88320)
    crc[:] = crc ^ 0xFFFFFFFF
