--  Each operation has a frame of a size of its own, so that a path tells which was chosen.
package Shapes is
   type Printable is interface;
   procedure Print (Item : Printable) is abstract;

   type Shape is abstract tagged null record;
   procedure Draw (Item : Shape) is abstract;
   procedure Move (Item : Shape);

   type Circle is new Shape with null record;
   overriding procedure Draw (Item : Circle);

   type Square is new Shape and Printable with null record;
   overriding procedure Draw (Item : Square);
   overriding procedure Print (Item : Square);

   type Tile is new Square with null record;
   overriding procedure Move (Item : Tile);
   overriding procedure Print (Item : Tile);

   procedure Draw_Any (Item : Shape'Class) with No_Inline;
   procedure Draw_Square (Item : Square'Class) with No_Inline;
   procedure Move_Circle (Item : Circle'Class) with No_Inline;
   procedure Print_Any (Item : Printable'Class) with No_Inline;
end Shapes;
