;; Takes and touches memory until it is refused, and then aborts as Rust does.
(func $main (param i32 i32) (result i32)
  (local $page i32)
  (loop $again
    (local.set $page (memory.grow (i32.const 16)))
    (if (i32.eq (local.get $page) (i32.const -1)) (then (unreachable)))
    (memory.fill (i32.shl (local.get $page) (i32.const 16)) (i32.const 1) (i32.const 0x100000))
    (br $again))
  (unreachable))
