// Package typeinfo answers what generics cannot.
package typeinfo

import "reflect"

// IsPointer reports whether T is a pointer type.
func IsPointer[T any]() bool { return reflect.TypeFor[T]().Kind() == reflect.Pointer }
