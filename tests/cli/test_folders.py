import stat

from simplerace_cli.league.folders import new_zip
from simplerace_league.store.folder import DATABASE


def test_only_its_owner_can_read_a_zipped_backup(tmp_path):
    with new_zip(out := tmp_path / "backup.zip") as draft:
        (draft / DATABASE).touch()
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
