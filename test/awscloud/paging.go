package awscloud

import (
	"cmp"
	"slices"
)

// page returns the items, in the order of their keys, that follow the marker.
func page[Item any](c *Cloud, items []Item, key func(Item) string, marker *string, size int) (some []Item, next *string) {
	some = keep(items, func(item Item) bool { return key(item) > value(marker) })
	slices.SortFunc(some, func(a, b Item) int { return cmp.Compare(key(a), key(b)) })
	if size = min(size, cmp.Or(c.options.PageSize, size)); len(some) > size {
		return some[:size], new(key(some[size-1]))
	}
	return some, nil
}

func elbPage[Item any](c *Cloud, items []Item, key func(Item) string, marker *string, size *int32) ([]Item, *string, error) {
	size = cmp.Or(size, new(int32(400)))
	if err := inRange("PageSize", *size, 1, 400); err != nil {
		return nil, nil, err
	}
	some, next := page(c, items, key, marker, int(*size))
	return some, next, nil
}

func ec2Page[R recorded](c *Cloud, items []R, token *string, size *int32) ([]R, *string, error) {
	size = cmp.Or(size, new(int32(1000)))
	if *size < 5 || *size > 1000 {
		return nil, nil, fail("InvalidParameterValue", "MaxResults must be between 5 and 1000")
	}
	some, next := page(c, items, idOf, token, int(*size))
	return some, next, nil
}
