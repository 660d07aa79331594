package controllers

import (
	"maps"
	"slices"
	"sync"
)

// relation says which users use which things, and finds the users of a thing.
// The zero value is ready, and it is safe for concurrent use.
type relation[User, Thing comparable] struct {
	mu sync.Mutex
	// These hold lists and not sets, since most have one item, and a set of one takes eight times the memory.
	things map[User][]Thing
	users  map[Thing][]User
}

func (r *relation[User, Thing]) add(user User, thing Thing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link(user, thing)
}

func (r *relation[User, Thing]) link(user User, thing Thing) {
	things, users := r.things[user], r.users[thing]
	if len(users) <= len(things) && slices.Contains(users, user) || len(things) < len(users) && slices.Contains(things, thing) {
		return
	}
	if r.things == nil {
		r.things, r.users = map[User][]Thing{}, map[Thing][]User{}
	}
	r.things[user], r.users[thing] = append(things, thing), append(users, user)
}

// set replaces a user's things, and returns those that nobody uses any more.
func (r *relation[User, Thing]) set(user User, things []Thing) (unused []Thing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := make(map[Thing]bool, len(things))
	for _, thing := range things {
		wanted[thing] = true
		r.link(user, thing)
	}
	kept := slices.DeleteFunc(r.things[user], func(thing Thing) bool {
		if wanted[thing] {
			return false
		}
		if r.users[thing] = slices.DeleteFunc(r.users[thing], func(other User) bool { return other == user }); len(r.users[thing]) == 0 {
			delete(r.users, thing)
			unused = append(unused, thing)
		}
		return true
	})
	if len(kept) == 0 {
		delete(r.things, user)
	} else {
		r.things[user] = kept
	}
	return unused
}

func (r *relation[User, Thing]) usersOf(thing Thing) []User {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.users[thing])
}

func (r *relation[User, Thing]) allUsers() []User {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.things))
}

func (r *relation[User, Thing]) allThings() []Thing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.users))
}
