package inventory

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// NoUID stands for an account whose number cannot be told.
const NoUID = -1

// firstPerson is the lowest UID that macOS gives to an account that logs in.
const firstPerson = 500

// A Kind of account, as Directory Services calls it.
type Kind string

// The kinds of account.
const (
	User  Kind = "user"
	Group Kind = "group"
)

func (k Kind) idKey() string { return string(k[:1]) + "id" }

// An Account is a user or a group, as far as the Mac can say.
type Account struct {
	ID int
	// Unknown says that there is certainly no such account.
	Unknown bool
}

// Accounts asks Directory Services on a running Mac, and reads the local
// directory node of an image. /etc/passwd lists neither people nor add-ons.
type Accounts struct {
	host  *host.Host
	local map[Kind]func() localNode

	mu    sync.Mutex
	asked map[accountName]Account
}

type accountName struct {
	kind Kind
	name string
}

// A localNode is an image's records of one kind.
type localNode struct {
	// accounts has each under its aliases too: www for _www.
	accounts map[string]Account
	homes    map[string]string
	// whole says that a name which it lacks is nobody's.
	whole bool
}

func newAccounts(h *host.Host) *Accounts {
	a := &Accounts{host: h, local: map[Kind]func() localNode{}, asked: map[accountName]Account{{User, "root"}: {}, {Group, "wheel"}: {}}}
	for _, kind := range []Kind{User, Group} {
		a.local[kind] = sync.OnceValue(func() localNode { return readNode(h, kind) })
	}
	return a
}

// Find looks an account up by its name.
func (a *Accounts) Find(ctx context.Context, kind Kind, name string) Account {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := accountName{kind, name}
	account, known := a.asked[key]
	switch {
	case known:
	case a.host.Live():
		account = a.ask(ctx, kind, name)
	default:
		if account, known = a.local[kind]().accounts[name]; !known {
			account = Account{ID: NoUID, Unknown: a.local[kind]().whole}
		}
	}
	a.asked[key] = account
	return account
}

func (a *Accounts) ask(ctx context.Context, kind Kind, name string) Account {
	answer, err := a.host.Query(ctx, "/usr/bin/dscacheutil", "-q", string(kind), "-a", "name", name)
	for line := range strings.Lines(string(answer.Stdout)) {
		if value, ok := strings.CutPrefix(line, kind.idKey()+": "); ok {
			return numbered(value)
		}
	}
	return Account{ID: NoUID, Unknown: err == nil && answer.Code == 0 && len(answer.Stdout) == 0}
}

func readNode(h *host.Host, kind Kind) localNode {
	node := localNode{accounts: map[string]Account{}, homes: map[string]string{}}
	folder := h.System("/var/db/dslocal/nodes/Default/" + string(kind) + "s")
	records, _ := h.Files.ReadDir(folder) // what cannot be read proves nothing
	hasRoot, allRead := false, true
	for _, record := range records {
		keys, err := Disk{h}.ReadDict(path.Join(folder, record.Name()))
		name := strings.TrimSuffix(record.Name(), ".plist")
		hasRoot = hasRoot || name == "root" || name == "wheel"
		allRead = allRead && err == nil
		first := func(key string) string { return cmp.Or(plist.Strings(keys[key])...) } // each is an array
		node.homes[name] = first("home")
		for _, alias := range append(plist.Strings(keys["name"]), name) {
			node.accounts[alias] = numbered(first(kind.idKey()))
		}
	}
	node.whole = hasRoot && allRead // a node without root is an excerpt
	return node
}

// numbered also reads nobody's -2, as files and the kernel have it.
func numbered(text string) Account {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return Account{ID: NoUID}
	}
	return Account{ID: int(uint32(id))}
}

// recordedHomes returns each local user's home, by name.
func (a *Accounts) recordedHomes(ctx context.Context) map[string]string {
	if !a.host.Live() {
		return a.local[User]().homes
	}
	// The records themselves are closed even to root. Without an answer, /Users has to do.
	answer, _ := a.host.Query(ctx, "/usr/bin/dscl", ".", "-list", "/Users", "NFSHomeDirectory")
	homes := map[string]string{}
	for line := range strings.Lines(string(answer.Stdout)) {
		name, home, _ := strings.Cut(line, " ")
		homes[name] = strings.TrimSpace(home)
	}
	return homes
}

// A Home is the folder of somebody who can log in.
type Home struct {
	Path string
	// UID is NoUID in an image that has neither accounts nor owners.
	UID int
	// Owned says that the folder still belongs to its user.
	Owned bool
}

// findHomes goes by the local users' records, and then by /Users, which also has
// the homes of a directory server's users, and all that an excerpt has.
func (r *reader) findHomes(ctx context.Context) {
	users := r.Host.System("/Users")
	taken := map[string]bool{}
	add := func(folder string, uid int) {
		resolved := r.resolved(folder)
		if taken[resolved] {
			return
		}
		taken[resolved] = true
		home := &Home{Path: folder, UID: uid}
		if owner := r.OwnerOf(folder); owner.UID > 0 && owner.UID != r.OwnerOf(path.Dir(folder)).UID {
			home.Owned = true
			if home.UID == NoUID {
				home.UID = owner.UID
			}
		}
		r.Homes = append(r.Homes, home)
	}

	recorded := r.Accounts.recordedHomes(ctx)
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		folder := recorded[name]
		builtIn := strings.HasPrefix(name, "_") || slices.Contains([]string{"/var/empty", "/var/root", "/dev/null"}, folder)
		if builtIn || !path.IsAbs(folder) || r.Absent(folder) {
			continue
		}
		if uid := r.Accounts.Find(ctx, User, name).ID; uid >= firstPerson {
			add(path.Clean(folder), uid)
		}
	}
	entries, _ := r.list(users)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "Shared" || entry.Type().IsRegular() {
			continue
		}
		user := r.Accounts.Find(ctx, User, entry.Name())
		deleted := r.Live && user.Unknown
		moved := slices.ContainsFunc(r.Homes, func(h *Home) bool { return h.UID == user.ID && h.UID != NoUID })
		if !deleted && !moved {
			add(path.Join(users, entry.Name()), user.ID)
		}
	}
}
