(table $table 0 funcref)
(data (i32.const 256) "refused")

(func $main (param i32 i32) (result i32)
  (if (i32.eq (table.grow $table (ref.null func) (i32.const 100001)) (i32.const -1))
    (then (return (call $fail (i32.const 256) (i32.const 7)))))
  (call $pass))
