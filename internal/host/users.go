package host

import (
	"cmp"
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
