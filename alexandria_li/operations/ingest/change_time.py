"""When a file was last changed, by the system's own clock, which a program that restores its date cannot set back."""

import sys
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x80, 7, 3
    _FILE_BASIC_INFO = 0
    _NO_HANDLE = wintypes.HANDLE(-1).value

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def change_time(file: Path) -> int:
        """0 if the drive does not say. Python's `st_ctime` is no use here, since it is the time of creation."""
        # Asking only for attributes, as `stat` does, makes no cloud drive fetch the file.
        opened = _kernel.CreateFileW(str(file), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        if opened == _NO_HANDLE:
            return 0
        handle, info = wintypes.HANDLE(opened), (ctypes.c_int64 * 5)()
        _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        _created, _read, _written, changed, _attributes = info
        return int(changed)

else:

    def change_time(file: Path) -> int:
        return file.stat().st_ctime_ns
