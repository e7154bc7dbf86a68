import stat

import pytest

from simplerace_protocol.files import write_atomically


@pytest.mark.parametrize(("private", "mode"), [(False, 0o664), (True, 0o600)])
def test_a_replaced_file_keeps_its_permissions_unless_it_is_private(tmp_path, private, mode):
    (file := tmp_path / "token").touch()
    file.chmod(0o664)
    write_atomically(file, b"new", private=private)
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"new", mode)
