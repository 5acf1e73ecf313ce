;; "r PATH" reads a file, "w PATH" writes "new" to one, "l PATH" makes "new" a link to the path, and
;; "m PATH" moves the path to "new".
(import "wasi:filesystem/preopens@0.2.6" "get-directories" (func $folders (param i32)))
(import "wasi:filesystem/types@0.2.6" "[method]descriptor.open-at"
  (func $open (param i32 i32 i32 i32 i32 i32 i32)))
(import "wasi:filesystem/types@0.2.6" "[method]descriptor.read" (func $read (param i32 i64 i64 i32)))
(import "wasi:filesystem/types@0.2.6" "[method]descriptor.write"
  (func $write (param i32 i32 i32 i64 i32)))
(import "wasi:filesystem/types@0.2.6" "[method]descriptor.symlink-at"
  (func $link (param i32 i32 i32 i32 i32 i32)))
(import "wasi:filesystem/types@0.2.6" "[method]descriptor.rename-at"
  (func $move (param i32 i32 i32 i32 i32 i32 i32)))
(data (i32.const 256) "new")
(data (i32.const 272) "no folder")
(data (i32.const 288) "not permitted")
(data (i32.const 304) "no such entry")

(func $main (param $x i32) (param $length i32) (result i32)
  (local $verb i32) (local $folder i32) (local $writes i32)
  (local.set $verb (i32.load8_u (local.get $x)))
  (local.set $x (i32.add (local.get $x) (i32.const 2)))
  (local.set $length (i32.sub (local.get $length) (i32.const 2)))

  (call $folders (i32.const 0))
  (if (i32.eqz (i32.load (i32.const 4))) (then (return (call $fail (i32.const 272) (i32.const 9)))))
  (local.set $folder (i32.load (i32.load (i32.const 0))))

  (if (i32.eq (local.get $verb) (i32.const 0x6c)) (then
    (call $link (local.get $folder) (local.get $x) (local.get $length)
      (i32.const 256) (i32.const 3) (i32.const 0))
    (return (call $outcome (i32.const 1)))))
  (if (i32.eq (local.get $verb) (i32.const 0x6d)) (then
    (call $move (local.get $folder) (local.get $x) (local.get $length)
      (local.get $folder) (i32.const 256) (i32.const 3) (i32.const 0))
    (return (call $outcome (i32.const 1)))))

  (local.set $writes (i32.eq (local.get $verb) (i32.const 0x77)))
  (call $open (local.get $folder) (i32.const 1) (local.get $x) (local.get $length)
    (local.get $writes) (i32.add (local.get $writes) (i32.const 1)) (i32.const 0))
  (if (i32.load8_u (i32.const 0)) (then (return (call $outcome (i32.const 4)))))
  (if (local.get $writes)
    (then (call $write (i32.load (i32.const 4)) (i32.const 256) (i32.const 3) (i64.const 0) (i32.const 0)))
    (else
      (call $read (i32.load (i32.const 4)) (i64.const 100) (i64.const 0) (i32.const 0))
      (call $say-stored (i32.const 4))))
  (call $pass))

;; Of the `result` at 0, whose error would be at `$error`.
(func $outcome (param $error i32) (result i32)
  (if (i32.eqz (i32.load8_u (i32.const 0))) (then (return (call $pass))))
  (call $fail
    (i32.add (i32.const 288) (i32.shl (i32.load8_u (local.get $error)) (i32.const 4)))
    (i32.const 13)))
