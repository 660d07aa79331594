package controllers

import (
	"maps"
	"slices"
	"sync"
)

// relation says which users use which things, and finds the users of a thing.
// The zero value is ready, and it is safe for concurrent use.
type relation[User, Thing comparable] struct {
	mu     sync.Mutex
	things map[User]map[Thing]bool
	users  map[Thing]map[User]bool
}

func (r *relation[User, Thing]) add(user User, thing Thing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	link(&r.things, user, thing)
	link(&r.users, thing, user)
}

// set replaces a user's things, and returns those that nobody uses any more.
func (r *relation[User, Thing]) set(user User, things []Thing) (unused []Thing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.things[user]
	delete(r.things, user)
	for _, thing := range things {
		link(&r.things, user, thing)
		link(&r.users, thing, user)
	}
	for thing := range before {
		if r.things[user][thing] {
			continue
		}
		if delete(r.users[thing], user); len(r.users[thing]) == 0 {
			delete(r.users, thing)
			unused = append(unused, thing)
		}
	}
	return unused
}

func (r *relation[User, Thing]) usersOf(thing Thing) []User {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.users[thing]))
}

func (r *relation[User, Thing]) allUsers() []User {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.things))
}

func link[From, To comparable](links *map[From]map[To]bool, from From, to To) {
	if *links == nil {
		*links = map[From]map[To]bool{}
	}
	if (*links)[from] == nil {
		(*links)[from] = map[To]bool{}
	}
	(*links)[from][to] = true
}
