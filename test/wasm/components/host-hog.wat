;; Has the host allocate a gigabyte, which no limit on linear memory covers.
(import "wasi:random/random@0.2.6" "get-random-bytes" (func $random (param i64 i32)))

(func $main (param i32 i32) (result i32)
  (call $random (i64.const 0x40000000) (i32.const 0))
  (call $pass))
