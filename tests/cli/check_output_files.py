"""A program keeps the owner, group, mode and ACL of a file that it replaces, and follows symbolic links."""

import contextlib
import os
import struct
from array import array
from pathlib import Path

from example_case import PROGRAM, WINE, ExampleCase, main

ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
OTHER_USER, OTHER_GROUP, NO_ID = 54321, 54322, 0xFFFFFFFF
# Linux's encoding of user::rw-, user:54321:rw-, group::---, mask::rw-, other::---.
ACL_ENTRIES = ((0x01, 6, NO_ID), (0x02, 6, OTHER_USER), (0x04, 0, NO_ID), (0x10, 6, NO_ID), (0x20, 0, NO_ID))
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ACL_ENTRIES)
OLD_CONTENTS = b"old"


def read_metadata(path: Path) -> tuple[int, int, int, dict[str, bytes]]:
    file_stat = path.stat()
    attributes = {}
    with contextlib.suppress(OSError):
        attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return file_stat.st_uid, file_stat.st_gid, file_stat.st_mode, attributes


class OutputFiles(ExampleCase):
    def setUp(self) -> None:
        super().setUp()
        self.scores = self.directory / "scores"
        if PROGRAM.name == "pca":
            self.arguments = ["fit", str(WINE), "--scores", "scores"]
            self.second_output_option = "--scree"
        else:
            (self.directory / "data").write_bytes(array("d", [6, 8, -6, -8, 4, -3, -4, 3, 0, 0]))
            self.arguments = ["--columns", "2", "--components", "2", "data", "scores"]
            self.second_output_option = "--model"

    def set_acl(self, path: Path, name: str) -> None:
        try:
            os.setxattr(path, name, ACL)
        except OSError:
            self.skipTest("the file system has no ACLs")

    def assert_replaced_with_same_metadata(self) -> None:
        expected = read_metadata(self.scores)
        self.run_ok(*self.arguments)
        assert self.scores.read_bytes() != OLD_CONTENTS
        assert read_metadata(self.scores) == expected

    def test_preserves_owner_group_and_mode(self) -> None:
        self.scores.write_bytes(OLD_CONTENTS)
        self.scores.chmod(0o640)
        with contextlib.suppress(OSError):
            os.chown(self.scores, OTHER_USER, OTHER_GROUP)
        self.assert_replaced_with_same_metadata()

    def test_preserves_acl(self) -> None:
        self.scores.write_bytes(OLD_CONTENTS)
        self.set_acl(self.scores, ACCESS_ACL)
        self.assert_replaced_with_same_metadata()

    def test_existing_file_does_not_inherit_the_default_acl(self) -> None:
        self.scores.write_bytes(OLD_CONTENTS)
        self.set_acl(self.directory, DEFAULT_ACL)
        self.assert_replaced_with_same_metadata()

    def test_new_file_inherits_the_default_acl(self) -> None:
        self.set_acl(self.directory, DEFAULT_ACL)
        self.run_ok(*self.arguments)
        assert os.getxattr(self.scores, ACCESS_ACL) == ACL

    def test_rejects_read_only_file(self) -> None:
        self.scores.write_bytes(OLD_CONTENTS)
        self.scores.chmod(0o444)
        names = self.list_files()
        self.assert_fails(self.arguments, "cannot write scores", "Permission denied")
        assert self.scores.read_bytes() == OLD_CONTENTS
        assert self.list_files() == names

    def test_writes_target_of_dangling_link(self) -> None:
        self.scores.symlink_to("target")
        self.run_ok(*self.arguments)
        assert self.scores.is_symlink()
        assert (self.directory / "target").stat().st_size > 0

    def test_rejects_dangling_link_to_another_output(self) -> None:
        self.scores.symlink_to("target")
        self.assert_fails([*self.arguments, self.second_output_option, "target"], "overwrite")


if __name__ == "__main__":
    main()
