--  Prints the mean of some readings, from a task.
with Ada.Text_IO;

procedure Meter is
   type Readings is array (1 .. 64) of Integer;

   function Mean (Values : Readings) return Integer is
      Total : Integer := 0;
   begin
      for Value of Values loop
         Total := Total + Value;
      end loop;
      return Total / Values'Length;
   end Mean;

   task Sampler;

   task body Sampler is
      Values : Readings;
   begin
      for Index in Values'Range loop
         Values (Index) := Index * Index;
      end loop;
      Ada.Text_IO.Put_Line ("mean" & Integer'Image (Mean (Values)));
   end Sampler;
begin
   null;
end Meter;
