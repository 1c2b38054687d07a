package host

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

// An Owner is a Unix user and group.
type Owner = finding.Owner

// User returns the ids of an account in the host's own /etc/passwd, by name or number.
func (h *Host) User(name string) (Owner, bool) {
	for account, ids := range h.accounts {
		if account == name || strconv.Itoa(ids.UID) == name {
			return ids, true
		}
	}
	return Owner{}, false
}

// UserNames returns the name of each user id in the host's own /etc/passwd.
func (h *Host) UserNames() map[int]string {
	names := map[int]string{}
	for account, ids := range h.accounts {
		names[ids.UID] = cmp.Or(names[ids.UID], account)
	}
	return names
}

func (h *Host) accounts(yield func(string, Owner) bool) {
	passwd, _ := h.Files.ReadFile("/etc/passwd", 16<<20) // unread, it lists nobody
	for line := range strings.Lines(string(passwd)) {
		if field := strings.Split(line, ":"); len(field) > 3 {
			uid, badUID := strconv.Atoi(field[2])
			gid, badGID := strconv.Atoi(field[3])
			if badUID == nil && badGID == nil && !yield(field[0], Owner{UID: uid, GID: gid}) {
				return
			}
		}
	}
}

// An Account is a user, with every group that it is in.
type Account struct {
	Name   string
	UID    int
	Groups []int
}

// Account returns a user of the host's own /etc/passwd, with its groups and one more by name or number.
func (h *Host) Account(user, group string) (Account, bool) {
	ids, known := h.User(user)
	account := Account{Name: h.UserNames()[ids.UID], UID: ids.UID, Groups: []int{ids.GID}}
	for field, gid := range h.groups {
		if field[0] == group || field[2] == group || slices.Contains(strings.Split(field[3], ","), account.Name) {
			account.Groups = append(account.Groups, gid)
		}
	}
	return account, known
}

// HasGroup reports whether the host's own /etc/group has one of this name.
func (h *Host) HasGroup(name string) bool {
	for field := range h.groups {
		if field[0] == name {
			return true
		}
	}
	return false
}

func (h *Host) groups(yield func(field []string, gid int) bool) {
	groups, _ := h.Files.ReadFile("/etc/group", 16<<20) // unread, it lists none
	for line := range strings.Lines(string(groups)) {
		if field := strings.Split(strings.TrimSpace(line), ":"); len(field) > 3 {
			if gid, err := strconv.Atoi(field[2]); err == nil && !yield(field, gid) {
				return
			}
		}
	}
}

// May reports whether a file's owner and mode give the account some rights: 4 to read, 2 to write, 1 to execute.
func (a Account) May(info fs.FileInfo, rights fs.FileMode) bool {
	switch owner, _ := OwnerOf(info); {
	case owner.UID == a.UID:
		rights <<= 6
	case slices.Contains(a.Groups, owner.GID):
		rights <<= 3
	}
	return a.UID == 0 || info.Mode()&rights == rights
}
