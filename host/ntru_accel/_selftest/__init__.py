"""Every operation that a device takes, against the model. A difference raises `DeviceError`."""
