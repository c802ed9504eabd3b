package syntax

import "reflect"

// Inspect calls visit for node and for every node beneath it, parents first.
// It finds them by reflection, so that it needs no change when the tree grows.
func Inspect(node Node, visit func(Node)) { inspect(reflect.ValueOf(node), visit) }

func inspect(v reflect.Value, visit func(Node)) {
	switch v.Kind() {
	case reflect.Interface:
		inspect(v.Elem(), visit)
	case reflect.Pointer:
		// What is not a node, such as a binding, leads out of the tree.
		if node, ok := reflect.TypeAssert[Node](v); ok && !v.IsNil() {
			visit(node)
			inspect(v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			inspect(v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				inspect(field, visit)
			}
		}
	}
}
